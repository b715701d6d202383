"""The dialogs that take a draft to production: review, publishing and deploying."""
