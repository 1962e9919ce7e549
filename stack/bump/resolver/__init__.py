"""Handing stops and errors to the user's resolver command, with a brief."""
