"""The class check, which sorts stone tiles by type or grade."""
