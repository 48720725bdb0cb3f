"""The only code that imports Beancount and beanquery. It runs in a process of its own."""
