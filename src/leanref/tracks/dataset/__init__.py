"""Private. Public datasets and provers' samples, read as their authors publish them."""
