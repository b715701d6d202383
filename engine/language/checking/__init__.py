"""The type checker, which turns syntax trees into typed trees and diagnostics. `rulesets.check` is the way in."""
