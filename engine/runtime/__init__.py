"""What generated code calls as it runs: members, operations, working memory, the agenda, events and limits."""
