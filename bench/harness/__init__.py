"""What the suites share: inputs, the sides to time, the method and the report."""
