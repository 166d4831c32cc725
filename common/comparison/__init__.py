"""Methods side by side: the statistics of their scores, and tables to paste into a paper."""
