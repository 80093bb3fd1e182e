"""The guide for agents, and the skill that holds it."""
