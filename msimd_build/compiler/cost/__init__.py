"""What things cost, and so the home of every threshold. No result depends on any of them."""
