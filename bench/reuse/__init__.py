"""CachePrune's evaluation, on Sordino."""
