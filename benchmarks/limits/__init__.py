"""The largest input of each limit, while another client asks for /healthz: docs/performance.md."""
