"""A simulator of Deezer's playlist carousel, where every policy's true value is known."""
