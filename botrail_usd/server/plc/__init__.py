"""The connections to a PLC: Modbus TCP and OPC UA, with the cell as the server or as the client."""
