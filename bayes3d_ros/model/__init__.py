"""The mixture, its projection and likelihood, and its file."""
