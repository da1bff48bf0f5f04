"""Reading and writing the files that people bring: images and tables."""
