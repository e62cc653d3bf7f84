<?xml version="1.0" encoding="UTF-8"?>
<{{ outer }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for address, day in entries %}
<{{ inner }}><loc>{{ board.url }}{{ address }}</loc><lastmod>{{ day }}</lastmod></{{ inner }}>
{% endfor %}
</{{ outer }}>
