"""Reading answers and sources: segments, citations, sentences, quotes and passages."""
