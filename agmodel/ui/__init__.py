"""What the pages share: the state in the URL, controls, and ways to show charts and text."""
