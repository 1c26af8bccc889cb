"""Built-in prompts, images and clips, and users' datasets."""
