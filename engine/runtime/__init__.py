"""What running code leans on: members, host calls, the agenda, events and limits."""
