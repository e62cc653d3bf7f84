<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.org/all.html</loc><lastmod>2025-04-10</lastmod></url>
<url><loc>https://example.org/index.html</loc><lastmod>2025-04-10</lastmod></url>
<url><loc>https://example.org/methodology.html</loc><lastmod>2025-04-10</lastmod></url>
</urlset>