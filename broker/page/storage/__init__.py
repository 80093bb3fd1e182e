"""What a session holds for its pages: web storage, downloads and files to upload.

It may import `page.reporting`, and knows nothing of tabs.
"""
