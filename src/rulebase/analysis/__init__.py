"""Questions to a model that go beyond listing its rules."""
