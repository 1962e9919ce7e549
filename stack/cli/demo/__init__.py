"""A small project, a fork of it, and a tour through one bump."""
