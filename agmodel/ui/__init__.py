"""What the pages share: the scene in the URL, controls, and ways to show charts and text."""
