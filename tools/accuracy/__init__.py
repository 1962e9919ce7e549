"""How often patchstack is right on real forks. See docs/figures.md."""
