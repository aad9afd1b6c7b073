"""Range-of-motion reports, per day and per wearing, as CSV and as a printable page."""
