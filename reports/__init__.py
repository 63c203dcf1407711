"""Result tables to LaTeX, Markdown, HTML and plots."""
