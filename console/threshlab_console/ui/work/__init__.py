"""All that waits on a socket, a file or a process. None of it runs on Textual's loop."""
