"""HTTP routes and the dashboard's static files."""
