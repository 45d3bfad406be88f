"""The only code that reads what a user wrote. Nothing here may be stored.

A source declares `openings`, a function from a log's path to its prompts. It may raise OSError.
"""
