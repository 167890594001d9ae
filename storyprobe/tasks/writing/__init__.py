"""Writing: models write stories, and judges check which constraints they meet."""
