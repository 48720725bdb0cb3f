CREATE TABLE customers ( -- People and companies with an account.
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    segment TEXT NOT NULL,
    signup_date DATE NOT NULL
);

CREATE TABLE suppliers ( -- Companies from which the shop buys its products.
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    country TEXT NOT NULL
);

CREATE TABLE products ( -- Everything that the shop sells.
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT NOT NULL,
    price REAL NOT NULL, -- List price in US dollars.
    cost REAL NOT NULL, -- What the supplier charges.
    stock INTEGER NOT NULL, -- Units in the warehouse.
    supplier_id INTEGER NOT NULL REFERENCES suppliers (id)
);

CREATE TABLE orders ( -- One row for each order placed.
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    order_date DATE NOT NULL,
    shipped_date DATE,
    status TEXT NOT NULL,
    payment_method TEXT NOT NULL,
    total REAL NOT NULL -- The sum of its items, in US dollars.
);

CREATE TABLE order_items ( -- The products sold in each order.
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    unit_price REAL NOT NULL, -- The price paid, after any discount.
    PRIMARY KEY (order_id, product_id)
);

CREATE TABLE orders_old ( -- Deprecated: a copy made at the end of 2023. Use orders.
    id INTEGER PRIMARY KEY,
    customer_id INTEGER,
    order_date DATE,
    status TEXT,
    total REAL
);

CREATE TABLE stg_customers ( -- Staging area for the nightly import.
    id INTEGER,
    name TEXT,
    email TEXT,
    city TEXT,
    country TEXT
);

INSERT INTO suppliers VALUES
    (1, 'Northfell Outdoor', 'UK'),
    (2, 'Kestrel Textiles', 'Portugal'),
    (3, 'Brightwater Electronics', 'Taiwan'),
    (4, 'Alder & Finch', 'Canada'),
    (5, 'Tatra Bootmakers', 'Slovakia'),
    (6, 'Redrock Metalworks', 'USA');

INSERT INTO products VALUES
    (1, 'Two-Person Tent', 'Camping', 249.00, 141.50, 18, 1),
    (2, 'Family Tent', 'Camping', 429.00, 255.00, 6, 1),
    (3, 'Down Sleeping Bag', 'Camping', 189.00, 98.20, 25, 1),
    (4, 'Sleeping Mat', 'Camping', 59.50, 27.80, 64, 1),
    (5, 'Hammock', 'Camping', 44.90, 19.10, 0, 4),
    (6, 'Folding Chair', 'Camping', 39.00, 17.60, 41, 6),
    (7, 'Rain Jacket', 'Clothing', 139.00, 61.00, 52, 2),
    (8, 'Fleece Pullover', 'Clothing', 69.00, 26.40, 77, 2),
    (9, 'Hiking Trousers', 'Clothing', 79.50, 33.90, 48, 2),
    (10, 'Merino Socks', 'Clothing', 17.95, 6.20, 310, 2),
    (11, 'Wool Hat', 'Clothing', 24.00, 8.70, 95, 2),
    (12, 'Hiking Boots', 'Footwear', 179.00, 92.00, 33, 5),
    (13, 'Trail Shoes', 'Footwear', 119.00, 57.30, 46, 5),
    (14, 'River Sandals', 'Footwear', 54.00, 22.50, 0, 5),
    (15, 'Headlamp', 'Electronics', 34.99, 14.10, 120, 3),
    (16, 'GPS Watch', 'Electronics', 299.00, 188.00, 14, 3),
    (17, 'Solar Charger', 'Electronics', 74.99, 38.60, 29, 3),
    (18, 'Lantern', 'Electronics', 29.99, 12.30, 58, 3),
    (19, 'Gas Stove', 'Cooking', 64.00, 30.20, 37, 6),
    (20, 'Titanium Pot', 'Cooking', 42.50, 20.40, 44, 6),
    (21, 'Water Bottle', 'Cooking', 14.50, 4.60, 260, 6),
    (22, 'Water Filter', 'Cooking', 49.00, 23.70, 9, 4),
    (23, 'Coffee Press', 'Cooking', 27.00, 10.90, 71, 6),
    (24, 'Daypack', 'Bags', 84.00, 37.00, 55, 4),
    (25, 'Trekking Backpack', 'Bags', 199.00, 104.00, 21, 4),
    (26, 'Dry Bag', 'Bags', 19.90, 7.10, 140, 4);
