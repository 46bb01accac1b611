"""The Helm chart and the systemd unit."""
