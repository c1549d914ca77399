"""Small tools that know nothing of reviews, for every other package to use."""
