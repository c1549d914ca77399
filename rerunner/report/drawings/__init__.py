"""The figures behind what only the page draws: the context tree, the plots and the side-by-side."""
