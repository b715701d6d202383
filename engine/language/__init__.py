"""The rule language: text to syntax trees and back, type checking into typed trees, and questions about those."""
