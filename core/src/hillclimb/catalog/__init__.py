"""What is installed, and the settings that each plugin takes."""
