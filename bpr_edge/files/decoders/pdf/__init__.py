"""PDF, drawn by PDFium at the resolution of the scan on each page."""
