<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
  <channel>
    <title>Shop</title>
    <item>
      <g:id>T-R-S</g:id>
      <g:item_group_id>TEE</g:item_group_id>
      <title>Café Tee - S</title>
      <link>https://shop.invalid/tee</link>
      <g:image_link>https://shop.invalid/red.png</g:image_link>
      <g:availability>in_stock</g:availability>
      <g:price>19.50 USD</g:price>
      <g:sale_price>15.00 USD</g:sale_price>
      <g:sale_price_effective_date>2020-01-15T00:00-0800/2099-01-02T00:00-0800</g:sale_price_effective_date>
      <g:google_product_category>212</g:google_product_category>
      <g:product_type>Home &gt; Tees</g:product_type>
      <g:color>Red</g:color>
      <g:size>S</g:size>
      <g:gender>female</g:gender>
      <g:related_product><g:relationship_type>often_bought_with</g:relationship_type><g:identifier_type>id</g:identifier_type><g:identifier>007</g:identifier></g:related_product>
      <g:related_product><g:relationship_type>substitute</g:relationship_type><g:identifier_type>id</g:identifier_type><g:identifier>MUG</g:identifier></g:related_product>
      <g:shipping><g:price>4.95 USD</g:price></g:shipping>
    </item>
    <item>
      <g:id>T-R-M</g:id>
      <g:item_group_id>TEE</g:item_group_id>
      <title>Café Tee - M</title>
      <link>https://shop.invalid/tee</link>
      <g:image_link>https://shop.invalid/red.png</g:image_link>
      <g:availability>in stock</g:availability>
      <g:price>19.50 USD</g:price>
      <g:google_product_category>212</g:google_product_category>
      <g:product_type>Home &gt; Tees</g:product_type>
      <g:color>Red</g:color>
      <g:size>M</g:size>
      <g:gender>female</g:gender>
      <g:shipping><g:price>4.95 USD</g:price></g:shipping>
    </item>
    <item>
      <g:id>T-B-S</g:id>
      <g:item_group_id>TEE</g:item_group_id>
      <title>Café Tee - S</title>
      <link>https://shop.invalid/tee</link>
      <g:image_link>https://shop.invalid/blue.png</g:image_link>
      <g:availability>out_of_stock</g:availability>
      <g:price>19.50 USD</g:price>
      <g:google_product_category>212</g:google_product_category>
      <g:product_type>Home &gt; Tees</g:product_type>
      <g:color>Blue</g:color>
      <g:size>S</g:size>
      <g:gender>female</g:gender>
      <g:shipping><g:price>4.95 USD</g:price></g:shipping>
    </item>
    <item>
      <g:id>007</g:id>
      <title>Wool Coat with Belt</title>
      <link>https://shop.invalid/coat</link>
      <g:image_link>https://shop.invalid/coat.png</g:image_link>
      <g:availability>preorder</g:availability>
      <g:price>1299.00 USD</g:price>
      <g:google_product_category>5598</g:google_product_category>
      <g:gender>female</g:gender>
      <g:shipping><g:price>4.95 USD</g:price></g:shipping>
    </item>
    <item>
      <g:id>MUG</g:id>
      <title>Logo Mug</title>
      <link>https://shop.invalid/mug</link>
      <g:image_link>https://shop.invalid/mug.png</g:image_link>
      <g:availability>in_stock</g:availability>
      <g:price>8.00 USD</g:price>
      <g:google_product_category>Home &amp; Garden &gt; Kitchen &amp; Dining &gt; Tableware</g:google_product_category>
      <g:shipping><g:price>4.95 USD</g:price></g:shipping>
    </item>
  </channel>
</rss>
