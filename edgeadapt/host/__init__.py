"""The machine under the daemon: board, resources, systemd, installation and diagnosis."""
