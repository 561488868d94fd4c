"""What build backends call: thin, and with no policy of their own."""
