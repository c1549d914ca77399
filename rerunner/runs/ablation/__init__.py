"""Ablation: finds which pieces of the handbook the suite's tasks and expectations need."""
