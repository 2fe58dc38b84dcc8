"""One module for each type of receiver that api/settings.py lists. It bears the type's name, and has a CHANNEL."""
