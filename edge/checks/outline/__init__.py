"""The outline check: is this one whole part, of a size that was taught?"""
