"""Asks a model one question, for the judged checks, the rubric and mined prompts."""
