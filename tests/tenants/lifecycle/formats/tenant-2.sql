PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
    part TEXT NOT NULL,
    name TEXT NOT NULL,
    position TEXT NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (part, name, position)
) WITHOUT ROWID;
INSERT INTO "entries" VALUES('0123456789abb','pinned_part.within','!!a1!',33);
INSERT INTO "entries" VALUES('0123456789abb','pinned_part.within','!a1!a2!',90);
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
INSERT INTO "records" VALUES(1,'0123456789ab0','c!state!','ab896be90ce113f4','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(2,'0123456789ab0','c!pass!a1!','ab896be90ce113f4','{}','{}','','');
INSERT INTO "records" VALUES(3,'0123456789ab1','c!state!','5ca17a1a51eafc74','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(4,'0123456789ab1','c!pass!a1!','5ca17a1a51eafc74','{}','{}','','');
INSERT INTO "records" VALUES(5,'0123456789ab2','c!state!','6bcca96ea18a74dc','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(6,'0123456789ab2','c!pass!a1!','6bcca96ea18a74dc','{}','{}','','');
INSERT INTO "records" VALUES(7,'0123456789ab3','c!state!','5d66e7f583f14629','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(8,'0123456789ab3','c!pass!a1!','5d66e7f583f14629','{}','{}','','');
INSERT INTO "records" VALUES(9,'0123456789ab4','c!state!','252caac14c87b36a','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(10,'0123456789ab4','c!pass!a1!','252caac14c87b36a','{}','{}','','');
INSERT INTO "records" VALUES(11,'0123456789ab5','c!state!','8790d98b1822faae','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(12,'0123456789ab5','c!pass!a1!','8790d98b1822faae','{}','{}','','');
INSERT INTO "records" VALUES(13,'0123456789ab6','c!state!','e715f58b296676f2','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(14,'0123456789ab6','c!pass!a1!','e715f58b296676f2','{}','{}','','');
INSERT INTO "records" VALUES(15,'0123456789ab7','c!state!','c76b7e92cf9bf005','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(16,'0123456789ab7','c!pass!a1!','c76b7e92cf9bf005','{}','{}','','');
INSERT INTO "records" VALUES(17,'0123456789ab8','c!state!','df40f96410586126','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(18,'0123456789ab8','c!pass!a1!','df40f96410586126','{}','{}','','');
INSERT INTO "records" VALUES(19,'0123456789ab9','c!state!','e56d0ad08bf6e8da','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(20,'0123456789ab9','c!pass!a1!','e56d0ad08bf6e8da','{}','{}','','');
INSERT INTO "records" VALUES(21,'0123456789aba','c!state!','8c1fbdb3fc16f834','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(22,'0123456789aba','c!pass!a1!','8c1fbdb3fc16f834','{}','{}','','');
INSERT INTO "records" VALUES(23,'0123456789abb','c!state!','8663a07ac34e96b2','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(24,'0123456789abb','c!pass!a1!','cac460a7b36e69ef','{}','{}','','');
INSERT INTO "records" VALUES(25,'0123456789abc','c!state!','31e73bf110e0cf63','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(26,'0123456789abc','c!pass!a1!','31e73bf110e0cf63','{}','{}','','');
INSERT INTO "records" VALUES(27,'0123456789abd','c!state!','547e3f9e510270e8','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(28,'0123456789abd','c!pass!a1!','547e3f9e510270e8','{}','{}','','');
INSERT INTO "records" VALUES(29,'0123456789abe','c!state!','769431753a11e7fa','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(30,'0123456789abe','c!pass!a1!','769431753a11e7fa','{}','{}','','');
INSERT INTO "records" VALUES(31,'0123456789abf','c!state!','be286e83fd46a054','{"stage":"count","left":[["d!","d$",null,0]],"cuts":[],"stride":0,"counted":0,"copied":0,"rows":0,"verified":0,"indexes":[],"format":2,"mode":"open","term":1,"pause":0.0}','{}','','');
INSERT INTO "records" VALUES(32,'0123456789abf','c!pass!a1!','be286e83fd46a054','{}','{}','','');
INSERT INTO "records" VALUES(33,'0123456789abb','d!pinned_5fpart!!a1!','7e9ada601596877c','{"_v":1,"revision":"_yT8TSxdJe0YDNXU","id":1,"code":"a","weight":5,"tags":["t0","t1","t2","t3","t4","t5","t6","t7","t8","t9","t10","t11","t12","t13","t14","t15","t16","t17","t18","t19","t20","t21","t22","t23","t24","t25","t26","t27","t28","t29","t30","t31","t32","t33"],"within":null}','{"pinned_part.within":"!!a1!"}','','{"_history":["_yT8TSxdJe0YDNXU"],"_kept":{"la20b029":["!t0!a1!","!t1!a1!","!t10!a1!","!t11!a1!","!t12!a1!","!t13!a1!","!t14!a1!","!t15!a1!","!t16!a1!","!t17!a1!","!t18!a1!","!t19!a1!","!t2!a1!","!t20!a1!","!t21!a1!","!t22!a1!","!t23!a1!","!t24!a1!","!t25!a1!","!t26!a1!","!t27!a1!","!t28!a1!","!t29!a1!","!t3!a1!","!t30!a1!","!t31!a1!","!t32!a1!","!t33!a1!","!t4!a1!","!t5!a1!","!t6!a1!","!t7!a1!","!t8!a1!","!t9!a1!"],"u0b252b4":["242ed53862c43c5be5f2c5213586d507"],"t84bde8c":[" 5"],"t28a0a8e":["t0!","t1!","t10!","t11!","t12!","t13!","t14!","t15!","t16!","t17!","t18!","t19!","t2!","t20!","t21!","t22!","t23!","t24!","t25!","t26!","t27!","t28!","t29!","t3!","t30!","t31!","t32!","t33!","t4!","t5!","t6!","t7!","t8!","t9!"]}}');
INSERT INTO "records" VALUES(34,'0123456789abb','d!0claim!u0b252b4!!242ed53862c43c5be5f2c5213586d507!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(35,'0123456789abb','d!0link!la20b029!!t0!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(36,'0123456789abb','d!0link!la20b029!!t1!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(37,'0123456789abb','d!0link!la20b029!!t10!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(38,'0123456789abb','d!0link!la20b029!!t11!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(39,'0123456789abb','d!0link!la20b029!!t12!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(40,'0123456789abb','d!0link!la20b029!!t13!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(41,'0123456789abb','d!0link!la20b029!!t14!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(42,'0123456789abb','d!0link!la20b029!!t15!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(43,'0123456789abb','d!0link!la20b029!!t16!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(44,'0123456789abb','d!0link!la20b029!!t17!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(45,'0123456789abb','d!0link!la20b029!!t18!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(46,'0123456789abb','d!0link!la20b029!!t19!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(47,'0123456789abb','d!0link!la20b029!!t2!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(48,'0123456789abb','d!0link!la20b029!!t20!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(49,'0123456789abb','d!0link!la20b029!!t21!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(50,'0123456789abb','d!0link!la20b029!!t22!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(51,'0123456789abb','d!0link!la20b029!!t23!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(52,'0123456789abb','d!0link!la20b029!!t24!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(53,'0123456789abb','d!0link!la20b029!!t25!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(54,'0123456789abb','d!0link!la20b029!!t26!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(55,'0123456789abb','d!0link!la20b029!!t27!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(56,'0123456789abb','d!0link!la20b029!!t28!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(57,'0123456789abb','d!0link!la20b029!!t29!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(58,'0123456789abb','d!0link!la20b029!!t3!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(59,'0123456789abb','d!0link!la20b029!!t30!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(60,'0123456789abb','d!0link!la20b029!!t31!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(61,'0123456789abb','d!0link!la20b029!!t32!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(62,'0123456789abb','d!0link!la20b029!!t33!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(63,'0123456789abb','d!0link!la20b029!!t4!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(64,'0123456789abb','d!0link!la20b029!!t5!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(65,'0123456789abb','d!0link!la20b029!!t6!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(66,'0123456789abb','d!0link!la20b029!!t7!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(67,'0123456789abb','d!0link!la20b029!!t8!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(68,'0123456789abb','d!0link!la20b029!!t9!a1!','7e9ada601596877c','{"key":"d!pinned_5fpart!!a1!"}','{}','','');
INSERT INTO "records" VALUES(69,'0123456789abb','d!0cell!!t84bde8c!','7e9ada601596877c','[[],1,"5",1]','{}','','');
INSERT INTO "records" VALUES(70,'0123456789abb','d!0cell!!t28a0a8e!t0!','7e9ada601596877c','[["t0"],1]','{}','','');
INSERT INTO "records" VALUES(71,'0123456789abb','d!0cell!!t28a0a8e!t1!','7e9ada601596877c','[["t1"],1]','{}','','');
INSERT INTO "records" VALUES(72,'0123456789abb','d!0cell!!t28a0a8e!t2!','7e9ada601596877c','[["t2"],1]','{}','','');
INSERT INTO "records" VALUES(73,'0123456789abb','d!0cell!!t28a0a8e!t3!','7e9ada601596877c','[["t3"],1]','{}','','');
INSERT INTO "records" VALUES(74,'0123456789abb','d!0cell!!t28a0a8e!t4!','7e9ada601596877c','[["t4"],1]','{}','','');
INSERT INTO "records" VALUES(75,'0123456789abb','d!0cell!!t28a0a8e!t5!','7e9ada601596877c','[["t5"],1]','{}','','');
INSERT INTO "records" VALUES(76,'0123456789abb','d!0cell!!t28a0a8e!t6!','7e9ada601596877c','[["t6"],1]','{}','','');
INSERT INTO "records" VALUES(77,'0123456789abb','d!0cell!!t28a0a8e!t7!','7e9ada601596877c','[["t7"],1]','{}','','');
INSERT INTO "records" VALUES(78,'0123456789abb','d!0cell!!t28a0a8e!t8!','7e9ada601596877c','[["t8"],1]','{}','','');
INSERT INTO "records" VALUES(79,'0123456789abb','d!0cell!!t28a0a8e!t9!','7e9ada601596877c','[["t9"],1]','{}','','');
INSERT INTO "records" VALUES(80,'0123456789abb','d!0cell!!t28a0a8e!t10!','7e9ada601596877c','[["t10"],1]','{}','','');
INSERT INTO "records" VALUES(81,'0123456789abb','d!0cell!!t28a0a8e!t11!','7e9ada601596877c','[["t11"],1]','{}','','');
INSERT INTO "records" VALUES(82,'0123456789abb','d!0cell!!t28a0a8e!t12!','7e9ada601596877c','[["t12"],1]','{}','','');
INSERT INTO "records" VALUES(83,'0123456789abb','d!0cell!!t28a0a8e!t13!','7e9ada601596877c','[["t13"],1]','{}','','');
INSERT INTO "records" VALUES(84,'0123456789abb','d!0cell!!t28a0a8e!t14!','7e9ada601596877c','[["t14"],1]','{}','','');
INSERT INTO "records" VALUES(85,'0123456789abb','d!0cell!!t28a0a8e!t15!','7e9ada601596877c','[["t15"],1]','{}','','');
INSERT INTO "records" VALUES(86,'0123456789abb','d!0cell!!t28a0a8e!t16!','7e9ada601596877c','[["t16"],1]','{}','','');
INSERT INTO "records" VALUES(87,'0123456789abb','d!0cell!!t28a0a8e!t17!','7e9ada601596877c','[["t17"],1]','{}','','');
INSERT INTO "records" VALUES(88,'0123456789abb','d!1head!!','cac460a7b36e69ef','{"format":1}','{}','','{"numbers":{"pinned_part.id":3},"references":1,"cells":{"t28a0a8e!t18!":[["t18"],1],"t28a0a8e!t19!":[["t19"],1],"t28a0a8e!t20!":[["t20"],1],"t28a0a8e!t21!":[["t21"],1],"t28a0a8e!t22!":[["t22"],1],"t28a0a8e!t23!":[["t23"],1],"t28a0a8e!t24!":[["t24"],1],"t28a0a8e!t25!":[["t25"],1],"t28a0a8e!t26!":[["t26"],1],"t28a0a8e!t27!":[["t27"],1],"t28a0a8e!t28!":[["t28"],1],"t28a0a8e!t29!":[["t29"],1],"t28a0a8e!t30!":[["t30"],1],"t28a0a8e!t31!":[["t31"],1],"t28a0a8e!t32!":[["t32"],1],"t28a0a8e!t33!":[["t33"],1],"t28a0a8e!t0!":[["t0"],1],"t84bde8c!":[[],1,"7",1]},"spills":{"t28a0a8e":1,"t84bde8c":1}}');
INSERT INTO "records" VALUES(89,'0123456789abb','d!0receipt!j1798880694!_5fyT8TSxdJe0YDNXU!','7e9ada601596877c','{}','{}','','[]');
INSERT INTO "records" VALUES(90,'0123456789abb','d!pinned_5fpart!!a2!','0d19b427a24aabac','{"_v":1,"revision":"pXzkfyg8LzIJUz99","id":2,"code":"b","weight":7,"tags":["t0"],"within":1}','{"pinned_part.within":"!a1!a2!"}','','{"_history":["pXzkfyg8LzIJUz99"],"_kept":{"la20b029":["!t0!a2!"],"u0b252b4":["9beaf4034ae97ad72f18190e08134794"],"t84bde8c":[" 7"],"t28a0a8e":["t0!"],"r47a51d1":["a1!"]}}');
INSERT INTO "records" VALUES(91,'0123456789abb','d!0claim!u0b252b4!!9beaf4034ae97ad72f18190e08134794!','0d19b427a24aabac','{"key":"d!pinned_5fpart!!a2!"}','{}','','');
INSERT INTO "records" VALUES(92,'0123456789abb','d!0link!la20b029!!t0!a2!','0d19b427a24aabac','{"key":"d!pinned_5fpart!!a2!"}','{}','','');
INSERT INTO "records" VALUES(93,'0123456789abb','d!0receipt!j1798880694!pXzkfyg8LzIJUz99!','0d19b427a24aabac','{}','{}','','[]');
INSERT INTO "records" VALUES(96,'0123456789abb','d!0receipt!j1798880694!5zZbPAYN14LyMoOg!','2ae7aa1dd0b63a2c','{}','{}','','[]');
INSERT INTO "records" VALUES(97,'0123456789abb','d!0receipt!j1798880694!CVwhvs2VyDNci47_5f!','cac460a7b36e69ef','{}','{}','','[]');
CREATE TRIGGER index_insert AFTER INSERT ON records BEGIN
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes);
END;
CREATE TRIGGER index_delete AFTER DELETE ON records BEGIN
    DELETE FROM entries
    WHERE (part, name, position) IN (SELECT old.part, key, value FROM json_each(old.indexes));
END;
CREATE TRIGGER index_update AFTER UPDATE ON records
WHEN old.indexes != new.indexes BEGIN
    DELETE FROM entries WHERE (part, name, position) IN (
        SELECT old.part, key, value FROM json_each(old.indexes)
        WHERE value IS NOT json_extract(new.indexes, '$."' || key || '"')
    );
    INSERT INTO entries SELECT new.part, key, value, new.id FROM json_each(new.indexes)
    WHERE value IS NOT json_extract(old.indexes, '$."' || key || '"');
END;
COMMIT;
