PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE entries (
    part TEXT NOT NULL,
    name TEXT NOT NULL,
    position TEXT NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (part, name, position)
) WITHOUT ROWID;
INSERT INTO "entries" VALUES('0123456789ab2','pinned_note.-seen','~006h-20-2f~2jvi!wywryxyvyuytysyyyyyr~!b42!',37);
INSERT INTO "entries" VALUES('0123456789ab2','pinned_note.due.token','~006h-20-2f~2jvi!20270201!00000000000000000000000000000001!b42!',37);
INSERT INTO "entries" VALUES('0123456789ab2','pinned_note.title.-number','~006h-20-2f~2jvi!O-27Brien!Muw~!',37);
INSERT INTO "entries" VALUES('0123456789ab9','pinned_note.-seen','A!wywryxyxyyyyyyyyyyyy~!a7!',35);
INSERT INTO "entries" VALUES('0123456789ab9','pinned_note.-seen','A!xpppyxyxyyyyyyyyyyyy~!Z6!',33);
INSERT INTO "entries" VALUES('0123456789ab9','pinned_note.due.token','A!20270131!00000000000000000000000000000001!a7!',35);
INSERT INTO "entries" VALUES('0123456789ab9','pinned_note.title.-number','A!ours!Nr~!',35);
INSERT INTO "entries" VALUES('0123456789ab9','pinned_note.title.-number','A!ours!Ps~!',33);
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    part TEXT NOT NULL,
    key TEXT NOT NULL,
    version TEXT NOT NULL,
    value TEXT NOT NULL,
    indexes TEXT NOT NULL,
    files TEXT NOT NULL,
    -- Last, so that a listing never reaches its overflow pages.
    detail TEXT NOT NULL,
    UNIQUE (part, key)
);
INSERT INTO "records" VALUES(1,'0123456789ab0','c!state!','378c0b6dcec70a85','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(2,'0123456789ab0','c!pass!a1!','378c0b6dcec70a85','{}','{}','','');
INSERT INTO "records" VALUES(3,'0123456789ab1','c!state!','e6b6a71bf8b84ce7','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(4,'0123456789ab1','c!pass!a1!','e6b6a71bf8b84ce7','{}','{}','','');
INSERT INTO "records" VALUES(5,'0123456789ab2','c!state!','4a2ff5a3e4fe9162','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(6,'0123456789ab2','c!pass!a1!','d69e7353bdeff1be','{}','{}','','');
INSERT INTO "records" VALUES(7,'0123456789ab3','c!state!','50e408c6dbc51460','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(8,'0123456789ab3','c!pass!a1!','50e408c6dbc51460','{}','{}','','');
INSERT INTO "records" VALUES(9,'0123456789ab4','c!state!','ad94bde2f33132ca','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(10,'0123456789ab4','c!pass!a1!','ad94bde2f33132ca','{}','{}','','');
INSERT INTO "records" VALUES(11,'0123456789ab5','c!state!','e36f2351172182e1','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(12,'0123456789ab5','c!pass!a1!','e36f2351172182e1','{}','{}','','');
INSERT INTO "records" VALUES(13,'0123456789ab6','c!state!','370baff5b64cc9f4','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(14,'0123456789ab6','c!pass!a1!','370baff5b64cc9f4','{}','{}','','');
INSERT INTO "records" VALUES(15,'0123456789ab7','c!state!','c531171ced3cb782','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(16,'0123456789ab7','c!pass!a1!','c531171ced3cb782','{}','{}','','');
INSERT INTO "records" VALUES(17,'0123456789ab8','c!state!','15d73d74957a4cee','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(18,'0123456789ab8','c!pass!a1!','15d73d74957a4cee','{}','{}','','');
INSERT INTO "records" VALUES(19,'0123456789ab9','c!state!','2430093426aed75d','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(20,'0123456789ab9','c!pass!a1!','9e3d797e36beb11a','{}','{}','','');
INSERT INTO "records" VALUES(21,'0123456789aba','c!state!','303411b87a1d1ba6','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(22,'0123456789aba','c!pass!a1!','303411b87a1d1ba6','{}','{}','','');
INSERT INTO "records" VALUES(23,'0123456789abb','c!state!','8d2ffecad58c6b0a','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(24,'0123456789abb','c!pass!a1!','8d2ffecad58c6b0a','{}','{}','','');
INSERT INTO "records" VALUES(25,'0123456789abc','c!state!','f04fd4b691494297','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(26,'0123456789abc','c!pass!a1!','f04fd4b691494297','{}','{}','','');
INSERT INTO "records" VALUES(27,'0123456789abd','c!state!','04567752adaf2a02','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(28,'0123456789abd','c!pass!a1!','04567752adaf2a02','{}','{}','','');
INSERT INTO "records" VALUES(29,'0123456789abe','c!state!','6dd486f40756be19','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(30,'0123456789abe','c!pass!a1!','6dd486f40756be19','{}','{}','','');
INSERT INTO "records" VALUES(31,'0123456789abf','c!state!','64b397836a1e4dd0','{"format":1,"mode":"open","term":1,"pause":0.0,"stage":"count","cursor":"d!","page":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"index":null}','{}','','');
INSERT INTO "records" VALUES(32,'0123456789abf','c!pass!a1!','64b397836a1e4dd0','{}','{}','','');
INSERT INTO "records" VALUES(33,'0123456789ab9','d!pinned_5fnote!A!Z6!','443e105b234a5e1f','{"_v":1,"revision":"Qh8trFI3GVwtlZmk","shelf":"A","number":-3,"title":"ours","colour":"red","seen":"1999-01-01T00:00:00Z","due":null,"token":"00000000-0000-0000-0000-000000000001","picture":null}','{"pinned_note.-seen":"A!xpppyxyxyyyyyyyyyyyy~!Z6!","pinned_note.title.-number":"A!ours!Ps~!"}','','{"_history":["Qh8trFI3GVwtlZmk"],"text":""}');
INSERT INTO "records" VALUES(34,'0123456789ab9','d!0receipt!j1798779036!Qh8trFI3GVwtlZmk!','443e105b234a5e1f','{}','{}','','[]');
INSERT INTO "records" VALUES(35,'0123456789ab9','d!pinned_5fnote!A!a7!','9e3d797e36beb11a','{"_v":1,"revision":"CL1kpxWnNXh3IQpw","shelf":"A","number":7,"title":"ours","colour":"red","seen":"2027-01-01T00:00:00Z","due":"2027-01-31","token":"00000000-0000-0000-0000-000000000001","picture":null}','{"pinned_note.-seen":"A!wywryxyxyyyyyyyyyyyy~!a7!","pinned_note.title.-number":"A!ours!Nr~!","pinned_note.due.token":"A!20270131!00000000000000000000000000000001!a7!"}','','{"_history":["CL1kpxWnNXh3IQpw"],"text":""}');
INSERT INTO "records" VALUES(36,'0123456789ab9','d!0receipt!j1798779036!CL1kpxWnNXh3IQpw!','9e3d797e36beb11a','{}','{}','','[]');
INSERT INTO "records" VALUES(37,'0123456789ab2','d!pinned_5fnote!~006h-20-2f~2jvi!b42!','d69e7353bdeff1be','{"_v":1,"revision":"JH1593YVcL6dQpyz","shelf":"é /𝄞","number":42,"title":"O''Brien","colour":"red","seen":"2027-01-03T04:05:06.000007Z","due":"2027-02-01","token":"00000000-0000-0000-0000-000000000001","picture":"11649cce8bdd149bfc1dfec8-cf2a6b9dc684296c5190ba63f0f60e59"}','{"pinned_note.-seen":"~006h-20-2f~2jvi!wywryxyvyuytysyyyyyr~!b42!","pinned_note.title.-number":"~006h-20-2f~2jvi!O-27Brien!Muw~!","pinned_note.due.token":"~006h-20-2f~2jvi!20270201!00000000000000000000000000000001!b42!"}','11649cce8bdd149bfc1dfec8-cf2a6b9dc684296c5190ba63f0f60e59','{"_history":["JH1593YVcL6dQpyz"],"text":"two\n\"lines\""}');
INSERT INTO "records" VALUES(38,'0123456789ab2','d!0receipt!j1798779036!JH1593YVcL6dQpyz!','d69e7353bdeff1be','{}','{}','','[]');
CREATE TRIGGER index_insert AFTER INSERT ON records BEGIN
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes);
END;
CREATE TRIGGER index_delete AFTER DELETE ON records BEGIN
    DELETE FROM entries
    WHERE (part, name, position) IN (SELECT old.part, key, value FROM json_each(old.indexes));
END;
CREATE TRIGGER index_update AFTER UPDATE ON records
WHEN old.indexes != new.indexes BEGIN
    DELETE FROM entries
    WHERE (part, name, position) IN (SELECT old.part, key, value FROM json_each(old.indexes));
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes);
END;
COMMIT;
PRAGMA user_version = 1;
