"""What each operator means, once for both tiers: checks, promotion, result shape and layout."""
