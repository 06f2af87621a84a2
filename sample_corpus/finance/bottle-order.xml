<?xml version="1.0" encoding="UTF-8"?>
<order number="2025-114" date="2025-08-29">
  <buyer>Harbour Orchard</buyer>
  <delivery>Press house, before the first pressing day</delivery>
  <line number="1"><item>Bottle, 750 ml, green</item><quantity>2400</quantity><price>0.42</price></line>
  <line number="2"><item>Crown cap</item><quantity>2500</quantity><price>0.03</price></line>
  <total currency="GBP">1083.00</total>
</order>
