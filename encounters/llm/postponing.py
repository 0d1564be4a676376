"""Lets a call give way, when its process is stopping or its model is paused."""

import threading

stopping = threading.Event()  # this process is on its way out, and starts no more calls


class PostponedError(Exception):
    """The work cannot go on now. It stays pending."""
