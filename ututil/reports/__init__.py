"""Results as people and programs read them: terminal, page, JUnit and msopst reports."""
