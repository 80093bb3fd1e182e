"""What the tests share: a command line, a web server, and ways to wait."""
